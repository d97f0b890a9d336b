"""Model-written questions, each with three ideas in two wordings. The method is not tuned on them.

They are of the public sets' kinds: stories to finish, replies, arguments, facts and open questions.
"""

IDEAS = {
    "Finish the story: Mara left her umbrella at home, and the sky grew dark.": [
        ("She got soaked on the way to work.", "By the time she reached work, she was drenched."),
        ("A stranger shared his umbrella with her.", "A kind man let her walk under his umbrella."),
        ("The clouds passed and it never rained.", "Luckily the clouds blew over with no rain."),
    ],
    "Finish the story: Tom had baked a cake for the party.": [
        ("The dog ate it while he was out.", "When he came back, his dog had eaten the cake."),
        ("All the guests loved it.", "Every guest said that the cake was delicious."),
        ("He dropped it on the stairs.", "The cake fell from his hands on the staircase."),
    ],
    "Reply to a friend: Do you want to see a film tonight?": [
        ("Sorry, I have to work late.", "I'm afraid I'll be working until late."),
        ("I'd love to, let's meet at the cinema.", "Gladly! I'll meet you at the cinema."),
        ("Which film did you have in mind?", "What movie are you thinking of?"),
    ],
    "Argue that cities should ban cars from their centres.": [
        ("Exhaust fumes pollute the air that we breathe.", "With fewer cars, the air is cleaner."),
        ("Fewer pedestrians would die in accidents.", "It saves pedestrians from fatal crashes."),
        ("Shops sell more when people stroll by.", "People on foot bring shops more sales."),
    ],
    "Argue against homework in primary schools.": [
        ("It takes away children's time to play.", "Kids need their free time for playing."),
        ("It causes stress and anxiety.", "Homework makes pupils anxious and stressed."),
        (
            "It is unfair to children whose parents cannot help.",
            "Pupils who get no help from their parents are left at a disadvantage.",
        ),
    ],
    "Which planet has the shortest day?": [
        ("Jupiter has the shortest day.", "That is Jupiter, which spins fastest."),
        ("Mercury has the shortest day.", "The day is shortest on Mercury."),
        ("Saturn has the shortest day.", "It is Saturn, because it rotates so quickly."),
    ],
    "When did the bridge open?": [
        ("The bridge opened in 1932.", "It was opened to traffic in 1932."),
        ("The bridge opened in 1937.", "Its opening took place in 1937."),
        ("The records do not give a date.", "No date is given in the records."),
    ],
    "Recommend a novel for a long flight.": [
        (
            "Try **Middlemarch**. It is long, absorbing and full of memorable characters.",
            "I recommend **Middlemarch**, a rich portrait of a town that will last the flight.",
        ),
        (
            "Try **Dracula**. It is long, absorbing and full of memorable characters.",
            "**Dracula** is a good choice: a gripping tale told in letters and diaries.",
        ),
        (
            "Try **Treasure Island**. It is quick, absorbing and full of memorable characters.",
            "Take **Treasure Island**, an adventure with pirates that makes the hours fly.",
        ),
    ],
    "Why does this test fail only sometimes?": [
        (
            "Two threads write to the same counter without a lock, so updates are lost when they "
            "overlap. Guard the counter with a mutex.",
            "It is a race condition: the threads update a shared counter at once. Put a lock "
            "around the update.",
        ),
        (
            "It compares against today's date, so it fails when it runs across midnight. Freeze "
            "the clock in the test.",
            "The test reads the real clock, and the date can change at midnight while it runs. "
            "Use a frozen time.",
        ),
        (
            "The query has no ORDER BY, so the rows come back in any order. Sort them before you "
            "compare.",
            "It assumes an order of rows that the database does not promise. Add ORDER BY or sort "
            "the result.",
        ),
    ],
}
