"""The service's commands, which join `copyhound` through an entry point."""
