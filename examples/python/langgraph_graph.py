"""A plain LangGraph StateGraph with LangChain's own message objects, on ChatAnthropic, against a mock.

python langgraph_graph.py [ADDR]
"""

import sys
from typing import Any

from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AnyMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

import kernelframe
from desk import TASK, Desk
from mock_provider import mock_provider


def new_graph(
    client: kernelframe.Client, desk: Desk, model: BaseChatModel, provider: kernelframe.Provider, name: str
) -> StateGraph[MessagesState]:
    options = kernelframe.Options(resume=True)  # any process may take the next turn
    # append sets no cache markers, and Claude caches nothing without one.
    caching: dict[str, Any] = {"cache_control": {"type": "ephemeral"}} if "claude" in name else {}
    trader = model.bind_tools([desk.buy]).bind(**caching)

    def call_model(state: MessagesState, config: RunnableConfig) -> MessagesState:
        messages: list[AnyMessage] = list(state["messages"])
        conversation = client.conversation(config["configurable"]["thread_id"], options=options)
        conversation.append(desk, messages, provider=provider, model=name)
        answer = trader.invoke([SystemMessage(f"You run a trading desk.\n\n{client.legend()}"), *messages])
        return {"messages": [*messages, answer]}  # LangGraph merges by id, so only the frame and the answer are new

    graph = StateGraph(MessagesState)
    graph.add_node("model", call_model).add_node("tools", ToolNode([desk.buy]))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    return graph


if __name__ == "__main__":
    with mock_provider() as url, kernelframe.Client(sys.argv[1] if sys.argv[1:] else None) as client:
        claude = init_chat_model("anthropic:claude-opus-5-5", base_url=url, api_key="unused")
        agent = new_graph(client, Desk(), claude, "anthropic", "claude-opus-5-5").compile(InMemorySaver())
        task: MessagesState = {"messages": [HumanMessage(TASK)]}
        print(agent.invoke(task, {"configurable": {"thread_id": "desk"}})["messages"][-1].text)
