"""The three backend interfaces, their capabilities and their discovery."""
