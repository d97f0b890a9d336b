"""How a task is put to its students. Users call `director`, `conductor` and the like."""
