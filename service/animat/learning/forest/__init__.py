"""The default learner: a few decision trees over remembered ticks. Each node of a tree is a concept.

A feature is one boolean that a tree can split on: a reading or, with short-term memory, an earlier
reading or action. step.py has what happens in each tick, and consolidation.py what happens now and then.
"""
