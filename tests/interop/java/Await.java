import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeoutException;
import java.util.function.Predicate;

/** Polls until a value is as wanted. */
record Await(Duration interval) {
    static final Await POLITELY = new Await(Duration.ofMillis(20));
    static final Await EAGERLY = new Await(Duration.ZERO);

    private static final Duration TIMEOUT = Duration.ofSeconds(90);

    <T> T until(String what, Callable<T> poll, Predicate<T> wanted) throws Exception {
        Instant deadline = Instant.now().plus(TIMEOUT);
        while (true) {
            T value = poll.call();
            if (wanted.test(value)) {
                return value;
            }
            if (Instant.now().isAfter(deadline)) {
                throw new TimeoutException("gave up waiting for " + what + "; last saw " + value);
            }
            if (!interval.isZero()) {
                Thread.sleep(interval.toMillis());
            }
        }
    }
}
