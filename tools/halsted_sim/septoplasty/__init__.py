"""A simulated septoplasty with known truth. It tests the software, and says nothing about surgeons."""

from halsted_sim.septoplasty.operation import Operation, Truth, simulate
from halsted_sim.septoplasty.surgeon import Surgeon

__all__ = ["Operation", "Surgeon", "Truth", "simulate"]
