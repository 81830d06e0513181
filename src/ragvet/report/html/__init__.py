"""The HTML that reports and the web app share."""
