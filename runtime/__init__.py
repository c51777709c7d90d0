"""The rules, free of Ray and HTTP."""
