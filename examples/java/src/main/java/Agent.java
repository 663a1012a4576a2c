import com.google.gson.*;
import com.kernelframe.v1.*;
import io.grpc.*;
import java.io.*;
import java.net.URI;
import java.net.http.*;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/** An agent's loop on the generated stubs. The server puts the frame, the legend and the cache markers in each request. */
public final class Agent {
  private final Channel frames;
  private final URI provider;
  private final String key;
  private final HttpClient http = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  /** All that has to be stored between turns. */
  JsonArray history = new JsonArray();
  /** The last answered turn, from which the server plans the next. */
  private Observation last = Observation.getDefaultInstance();

  public Agent(Channel frames, String baseUrl, String key) {
    this.frames = frames;
    this.provider = URI.create(baseUrl + "/v1/messages");
    this.key = key;
  }

  /** Shows the model the state and the user's words. If this throws, the history is as it was: just try again. */
  public JsonElement turn(String stateJson, String words) throws IOException, StatusException, InterruptedException {
    JsonArray messages = history.deepCopy();
    messages.add(message("user", new JsonPrimitive(words)));
    var request = new JsonObject();
    request.addProperty("model", "claude-opus-5-5");
    request.addProperty("max_tokens", 4096);
    request.addProperty("system", "You look after a system. Say what needs attention.");
    request.add("messages", messages);

    PromptStreamResponse prepared = prepare(stateJson, request);
    JsonObject response = callModel(prepared);
    JsonElement reply = response.remove("content");
    // Keep this list, and not the one that was sent: it has the frame, and no cache markers.
    history = JsonParser.parseString(prepared.getKeepJson()).getAsJsonArray();
    history.add(message("assistant", reply));
    last = Observation.newBuilder().setMemory(prepared.getMemory()).setResponseJson(response.toString()).build();
    return reply;
  }

  /** A new stream goes on from the frames in the messages, so there is no stream to keep alive. */
  private PromptStreamResponse prepare(String stateJson, JsonObject request) throws StatusException, InterruptedException {
    var stream = FrameServiceGrpc.newBlockingV2Stub(frames).withDeadlineAfter(10, TimeUnit.SECONDS)
        .withMaxInboundMessageSize(32 << 20).promptStream();
    stream.write(PromptStreamRequest.newBuilder().setProvider("anthropic").setRequestJson(request.toString()).setApply(true)
        .setTurn(FrameStreamRequest.newBuilder().setStateJson(stateJson))
        .setMemory(last.getMemory()).setResponseJson(last.getResponseJson()).build());
    stream.halfClose();
    PromptStreamResponse prepared = stream.read();
    stream.read(); // Reading to the end frees the stream.
    if (prepared.hasRefusal()) throw new IllegalStateException(prepared.getRefusal().getMessage());
    return prepared;
  }

  private JsonObject callModel(PromptStreamResponse prepared) throws IOException, InterruptedException {
    var post = HttpRequest.newBuilder(provider).timeout(Duration.ofMinutes(5))
        .headers("x-api-key", key, "anthropic-version", "2023-06-01", "content-type", "application/json")
        .POST(HttpRequest.BodyPublishers.ofString(prepared.getSendJson()));
    if (prepared.getBetasCount() > 0) post.header("anthropic-beta", String.join(",", prepared.getBetasList()));
    var response = http.send(post.build(), HttpResponse.BodyHandlers.ofString());
    if (response.statusCode() != 200) throw new IOException(response.statusCode() + " " + response.body());
    return JsonParser.parseString(response.body()).getAsJsonObject();
  }

  private static JsonObject message(String role, JsonElement content) {
    var message = new JsonObject();
    message.addProperty("role", role);
    message.add("content", content);
    return message;
  }

  public static void main(String[] args) throws Exception {
    String baseUrl = System.getenv("ANTHROPIC_BASE_URL"), key = System.getenv("ANTHROPIC_API_KEY");
    if (baseUrl == null || key == null) throw new IllegalArgumentException("Set ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY.");
    var channel = Grpc.newChannelBuilder(args[0], InsecureChannelCredentials.create()).build();
    var agent = new Agent(channel, baseUrl, key);
    try (var states = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))) {
      for (String state; (state = states.readLine()) != null; ) {
        try {
          if (!state.isBlank()) System.out.println(agent.turn(state, "What needs attention?"));
        } catch (IOException failure) {
          System.err.println("The model call failed: " + failure);
        }
      }
    } finally {
      channel.shutdownNow().awaitTermination(5, TimeUnit.SECONDS);
    }
  }
}
