"""What the plan finds in a table: its subjects, its order in time, and the columns that must stay out."""
