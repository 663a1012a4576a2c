"""A plain LangGraph StateGraph with LangChain's own message objects, on ChatAnthropic, against a mock.

python langgraph_graph.py [ADDR]
"""

import sys

from langchain.chat_models import init_chat_model
from langchain_core.messages import AnyMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

import kernelframe
from desk import Desk
from mock_provider import mock_provider

desk = Desk()

with mock_provider() as url, kernelframe.Client(sys.argv[1] if sys.argv[1:] else None) as client:
    model = init_chat_model("anthropic:claude-opus-5-5", base_url=url, api_key="unused").bind_tools([desk.buy])

    def call_model(state: MessagesState, config: RunnableConfig) -> MessagesState:
        messages: list[AnyMessage] = list(state["messages"])
        conversation = client.conversation(config["configurable"]["thread_id"])
        conversation.append(desk, messages, provider="anthropic", model="claude-opus-5-5")
        answer = model.invoke([SystemMessage(f"You run a trading desk.\n\n{client.legend()}"), *messages])
        return {"messages": [*messages, answer]}  # LangGraph merges by id, so only the frame and the answer are new

    graph = StateGraph(MessagesState)
    graph.add_node("model", call_model).add_node("tools", ToolNode([desk.buy]))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    task: MessagesState = {"messages": [HumanMessage("Buy 10 AAPL, in two lots.")]}
    result = graph.compile(InMemorySaver()).invoke(task, {"configurable": {"thread_id": "desk"}})

print(result["messages"][-1].text)
