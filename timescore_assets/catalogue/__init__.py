"""The references and compendia that Timescore builds from pinned public files."""
