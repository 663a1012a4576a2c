"""The task, the state and the one tool that the agents in these examples share."""

from decimal import Decimal

TASK = "Buy 10 AAPL, in two lots."
PRICE = Decimal("231.10")
BUY_SCHEMA: dict[str, object] = {"type": "object", "properties": {"qty": {"type": "integer"}}, "required": ["qty"]}


class Desk:
    def __init__(self) -> None:
        self.cash = Decimal("10000.00")
        self.positions = {"AAPL": 0, "MSFT": 12}
        self.limits = {"max_qty": 20, "flat_by": "15:55"}

    def buy(self, qty: int) -> str:
        """Buy shares of AAPL."""
        self.cash -= qty * PRICE
        self.positions["AAPL"] += qty
        return f"Filled {qty} at {PRICE}."
