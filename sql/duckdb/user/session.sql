{{! The first of the plans is the one from which nothing has been optimised away. }}
SET TimeZone = 'UTC';
SET explain_output = 'all'
