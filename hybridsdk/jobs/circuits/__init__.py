"""What a user's circuit means, fixed once where it enters."""
