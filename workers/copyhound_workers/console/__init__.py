"""The reviewers' web pages and the HTTP API. The pages only show; every change goes through the API."""
