import static org.junit.jupiter.api.Assertions.*;

import com.google.gson.*;
import io.grpc.*;
import java.io.IOException;
import java.net.URI;
import java.net.http.*;
import java.util.regex.Pattern;
import org.junit.jupiter.api.*;

/** Runs the example against bin/frame-server and the strict mock provider. */
class AgentTest {
  private static final HttpClient HTTP = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private static Process server, mock;
  private static ManagedChannel channel;
  private static String mockUrl;

  private String baseUrl;
  private Agent agent;

  @BeforeAll
  static void startServers() throws IOException {
    var command = new ProcessBuilder("../../bin/frame-server", "--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0");
    command.environment().clear();
    server = command.start();
    String log = server.errorReader().readLine();
    var address = Pattern.compile("\"grpc\":\"([^\"]+)\"").matcher(String.valueOf(log));
    assertTrue(address.find(), "the server did not start: " + log);
    channel = Grpc.newChannelBuilder(address.group(1), InsecureChannelCredentials.create()).build();
    mock = new ProcessBuilder("../../bin/mockprovider").start();
    mockUrl = mock.inputReader().readLine();
  }

  @AfterAll
  static void stopServers() {
    if (channel != null) channel.shutdownNow();
    if (server != null) server.destroyForcibly();
    if (mock != null) mock.destroyForcibly();
  }

  @BeforeEach
  void startAgent(TestInfo test) {
    baseUrl = mockUrl + "/" + test.getTestMethod().orElseThrow().getName();
    agent = new Agent(channel, baseUrl, "unused");
  }

  @Test
  void laterTurnsAreDeltasAndReadTheCache() throws Exception {
    turn(100, 0);
    JsonObject seen = turn(99, 0);
    assertTrue(endsInDelta(seen));
    assertTrue(seen.getAsJsonObject("bill").get("read").getAsInt() > 0, "the markers let the cache work");
    assertTrue(seen.get("body").toString().contains("Your runtime reports its state"), "the request has the legend");
    assertFalse(agent.history.toString().contains("cache_control"), "no marker is stored");
  }

  @Test
  void aFailedCallLosesNoChange() throws Exception {
    turn(100, 0);
    JsonArray before = agent.history.deepCopy();
    mock(HttpRequest.newBuilder(URI.create(baseUrl + "/mock/script"))
        .POST(HttpRequest.BodyPublishers.ofString("{\"replies\": [{\"status\": 529}]}")));
    assertThrows(IOException.class, () -> turn(100, 5));
    var refusal = assertThrows(StatusException.class, () -> agent.turn("{", "Go on."));
    assertEquals(Status.Code.INVALID_ARGUMENT, refusal.getStatus().getCode());
    assertEquals(before, agent.history);
    assertTrue(endsInDelta(turn(99, 5)));
  }

  @Test
  void anEmptiedHistoryGetsAKeyframe() throws Exception {
    turn(100, 0);
    agent.history = new JsonArray();
    assertFalse(endsInDelta(turn(99, 0)));
  }

  /** Takes a turn, checks that the model could see its state, and returns the mock's record of it. */
  private JsonObject turn(int budget, int position) throws Exception {
    agent.turn("{\"budget\":%d,\"position\":%d,\"rules\":\"%s\"}".formatted(budget, position, "careful ".repeat(2000)), "Go on.");
    JsonArray log = JsonParser.parseString(mock(HttpRequest.newBuilder(URI.create(baseUrl + "/mock/log")))).getAsJsonArray();
    JsonObject seen = log.get(log.size() - 1).getAsJsonObject();
    assertTrue(seen.get("kernel").getAsString().contains("budget=%d\nposition=%d\n".formatted(budget, position)));
    assertEquals(0, seen.get("dropped_reasoning").getAsInt());
    return seen;
  }

  private static boolean endsInDelta(JsonObject seen) {
    JsonArray frames = seen.getAsJsonArray("frames");
    return frames.get(frames.size() - 1).getAsString().startsWith("KERNEL DELTA");
  }

  private static String mock(HttpRequest.Builder request) throws Exception {
    return HTTP.send(request.build(), HttpResponse.BodyHandlers.ofString()).body();
  }
}
