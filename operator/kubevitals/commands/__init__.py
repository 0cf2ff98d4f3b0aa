"""One module for each command. `cli` imports one only when it runs, so that `--help` is quick."""
