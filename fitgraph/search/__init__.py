"""The nested search: what to try, which fits are shared, and what each study chooses."""
