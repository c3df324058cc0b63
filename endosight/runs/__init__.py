"""Each pipeline from a recording to a folder of results: what the commands do."""
