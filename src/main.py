"""`python src/main.py` is the `objectlore` command."""

if __name__ == "__main__":
    from objectlore.cli import main

    main()
