"""The `copyhound` command."""
