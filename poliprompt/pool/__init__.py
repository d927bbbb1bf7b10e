"""The first stage: the texts that a person codes, and the rules and examples drawn from them."""
