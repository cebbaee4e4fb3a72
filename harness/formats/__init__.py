"""Readers of users' data and draws. Each gives the right values or refuses with the cause."""
