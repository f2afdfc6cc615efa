"""The learner of Mäkeläinen, Torén and Strannegård (2018), whose definitions are cited by number."""
