"""Continuous time: dated events, irregular visits, and the rates behind them."""
