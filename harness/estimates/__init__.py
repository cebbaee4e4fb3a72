"""What a report shows beside the verdict. Nothing here bears on it."""
