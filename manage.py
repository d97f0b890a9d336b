#!/usr/bin/env python
"""The same program as the installed `diversity-dashboard` command."""

from dashboard.runtime.cli import main

if __name__ == "__main__":
    main()
