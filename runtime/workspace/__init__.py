"""An agent's scratch files, and the sandbox in which its commands run on them."""
