"""From an atlas to a registered compendium."""
