"""A project's folders, its settings, and the data sets in it."""
