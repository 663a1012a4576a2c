"""A plain LangGraph StateGraph with LangChain's own message objects, on LangChain's fake model.

python langgraph_graph.py [ADDR]
"""

import sys

from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

import kernelframe
from desk import Desk

buys = [AIMessage("", tool_calls=[{"id": f"call_{lot}", "name": "buy", "args": {"qty": 5}}]) for lot in range(2)]
model = FakeMessagesListChatModel(responses=[*buys, AIMessage("Bought 10 AAPL.")])
desk = Desk()

with kernelframe.Client(sys.argv[1] if sys.argv[1:] else "127.0.0.1:50051") as client:

    def call_model(state: MessagesState, config: RunnableConfig) -> MessagesState:
        messages: list[AnyMessage] = list(state["messages"])
        client.conversation(config["configurable"]["thread_id"]).append(desk, messages)
        answer = model.invoke([SystemMessage(f"You run a trading desk.\n\n{client.legend()}"), *messages])
        return {"messages": [*messages, answer]}  # LangGraph merges by id, so only the frame and the answer are new

    graph = StateGraph(MessagesState)
    graph.add_node("model", call_model).add_node("tools", ToolNode([desk.buy]))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    task: MessagesState = {"messages": [HumanMessage("Buy 10 AAPL, in two lots.")]}
    for message in graph.compile(InMemorySaver()).invoke(task, {"configurable": {"thread_id": "desk"}})["messages"]:
        print(f"--- {message.type}\n{message.text or message.tool_calls}")
