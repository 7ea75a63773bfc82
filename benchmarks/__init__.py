"""Speed, memory and quality measurements. docs/ holds their current figures."""
