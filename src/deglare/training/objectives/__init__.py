"""What each method minimises."""
