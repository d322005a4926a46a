"""The site's pages: notebooks as they read with no kernel."""
