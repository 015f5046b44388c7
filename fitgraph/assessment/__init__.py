"""How good the choice is: the nested estimate, the test, the baselines and the champion."""
