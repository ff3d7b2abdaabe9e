# Another taught object that the same pixels could be.

string name
float64 score  # 0 to 1
