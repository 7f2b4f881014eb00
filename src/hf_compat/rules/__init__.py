"""Causes of failure: the rule type, and how rules are learned and matched."""
