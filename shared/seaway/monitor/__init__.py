"""A live picture of a cluster, made from its status and metrics topics. The gateway and `seaway top` show it."""
