// A lock that any number of threads may hold at once, as long as they name the same key.
#pragma once

#include <condition_variable>
#include <mutex>
#include <string>

namespace ulplab {

class Room {
 public:
  // It waits until nobody with another key is inside.
  class Visit {
   public:
    Visit(Room& room, const std::string& key) : room_(&room) {
      std::unique_lock lock(room.guard_);
      room.changed_.wait(lock, [&] { return room.visitors_ == 0 || room.key_ == key; });
      room.key_ = key;
      ++room.visitors_;
    }
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit() {
      const std::scoped_lock lock(room_->guard_);
      if (--room_->visitors_ == 0) room_->changed_.notify_all();
    }

   private:
    Room* room_;
  };

 private:
  std::mutex guard_;
  std::condition_variable changed_;
  std::string key_;
  int visitors_ = 0;
};

}  // namespace ulplab
