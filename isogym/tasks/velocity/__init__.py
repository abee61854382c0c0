"""Walk at a commanded velocity, on flat or rough ground. The numbers are Isaac Lab 3.0's, adapted to each robot."""
