"""From a table to kernel features: scaling, projection, landmarks and tuning."""
