"""The web page. Only `app` and what it imports load Starlette, and that happens at the first visit."""
