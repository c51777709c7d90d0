"""The commands that talk to a server. They import the client when they run, so that --help is quick."""
