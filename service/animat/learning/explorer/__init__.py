"""The learner of Hosseini, Nili Ahmadabadi and Nadjar Araabi (2009), whose equations are cited by number.

It is plain Python: its sets are small, and each fits in one integer.
"""
