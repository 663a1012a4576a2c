import com.kernelframe.v1.*;
import io.grpc.*;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.text.Normalizer;
import java.util.*;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

/** An agent's loop on the generated stubs. The history is all that it keeps between wakes. */
public record Agent(Channel channel, Model model, List<Agent.Message> history) {
  public record Message(String role, String text) {}

  public interface Model {
    String call(String system, List<Message> messages) throws IOException;
  }

  static final String KEYFRAME = "KERNEL (complete; replaces all earlier kernel state)";
  static final String DELTA = "KERNEL DELTA (unlisted fields unchanged)";
  // The word in capitals, or any title with it. The letters have Cyrillic and Greek twins.
  static final String KERNEL = "[K\u041a\u039a][E\u0415\u0395]R[N\u039d][E\u0415\u0395]L";
  static final Pattern LOOKALIKE = Pattern.compile(KERNEL + "|(?iu)" + KERNEL + "[\\W_]*(delta|complete|update|state)");

  /** Shows the model the state. If this throws, the history is as it was: just wake again. */
  public String wake(String stateJson) throws IOException, StatusException, InterruptedException {
    // With resume, a new stream goes on with a delta, so there is no stream to keep alive.
    var stream = FrameServiceGrpc.newBlockingV2Stub(channel).withDeadlineAfter(10, TimeUnit.SECONDS)
        .withMaxInboundMessageSize(16 << 20).frameStream();
    stream.write(FrameStreamRequest.newBuilder().setStateJson(stateJson)
        .setTranscript(Transcript.newBuilder().addAllFrames(transcript()))
        .setOptions(Options.newBuilder().setResume(true)).build());
    stream.halfClose();
    FrameStreamResponse frame = stream.read();
    stream.read(); // Reading to the end frees the stream.

    var messages = new ArrayList<>(history);
    messages.add(new Message("user", frame.getText()));
    String reply = model.call(frame.getLegend(), messages);
    history.addAll(List.of(new Message("user", frame.getText()), new Message("assistant", reply)));
    return reply;
  }

  /** The frames from the last keyframe on, or none if other text there could be taken for one. */
  private List<String> transcript() {
    var frames = new ArrayDeque<String>();
    for (int i = history.size() - 1; i >= 0; i--) {
      String role = history.get(i).role(), text = history.get(i).text();
      boolean isFrame = (role.equals("user") || role.equals("system"))
          && (text.startsWith(KEYFRAME) || text.startsWith(DELTA));
      int end = isFrame ? (text + "\n\n").indexOf("\n\n") : 0;
      String rest = Normalizer.normalize(text.substring(end), Normalizer.Form.NFKC).replaceAll("\\p{Cf}", "");
      if (LOOKALIKE.matcher(rest).find()) break;
      if (isFrame) frames.addFirst(text.substring(0, end));
      if (isFrame && text.startsWith(KEYFRAME)) return List.copyOf(frames);
    }
    return List.of();
  }

  public static void main(String[] args) throws Exception {
    var channel = Grpc.newChannelBuilder(args[0], InsecureChannelCredentials.create()).build();
    Model model = (system, messages) -> { // Call your provider here.
      System.out.println(messages.get(messages.size() - 1).text());
      return "Noted.";
    };
    var agent = new Agent(channel, model, new ArrayList<>());
    try (var states = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))) {
      for (String state; (state = states.readLine()) != null; ) {
        try {
          agent.wake(state);
        } catch (IOException failure) {
          System.err.println("The model call failed: " + failure);
        }
      }
    } finally {
      channel.shutdownNow().awaitTermination(5, TimeUnit.SECONDS);
    }
  }
}
