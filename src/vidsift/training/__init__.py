"""Train selectors: encoders, losses, fitting and export."""
