"""What tests add up. Each feature is fitted without labels, and gives sums by bins of rows."""
