"""Import from files and uploads, and export.

A file becomes rows (`formats`), a tool's own rows get our names (`tools`), and rows become run
records (`tables`). `reading` joins those steps, and `storing` stores what they give, unless
the project has it already (`duplicates`). `runner` does that for one import and notes its progress.
"""
