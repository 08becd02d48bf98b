"""What people do with a matched dataset: browse its problems, take fixes to an editor, and decide."""
