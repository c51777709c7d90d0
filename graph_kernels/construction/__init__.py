"""Tables turned into a property graph, and the edits that reshape one."""
