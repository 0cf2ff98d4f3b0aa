"""A live cluster: listed once for a command, or listed and watched for as long as the process runs."""
