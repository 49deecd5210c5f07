"""What the API's methods do, one job a file or folder."""
